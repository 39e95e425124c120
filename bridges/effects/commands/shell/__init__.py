"""Follows a shell command as bash would, without running it.

``parsing`` gives the syntax tree. ``walk`` goes through it with the directory and the variables, ``words`` expands each
command's words, and ``programs`` says what that command does. ``conditions`` knows which files a test has shown to be
missing. What is known only when it runs stays unknown.
"""
