"""What programs do.

``dispatch`` looks a command up in the user's table and then in the TOML tables here, and takes the pattern that fits
best. An entry gives an effect, or names code for a program whose arguments are a language of their own, such as git,
find or python. A program that no table has is judged by the verbs among its words.
"""
