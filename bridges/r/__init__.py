"""The drive box's drivers in R.

``bridge`` consults one ``Rscript`` process for all sessions, in JSON Lines, and the answer reaches the drive box in a
message, so replay needs no R. If the process fails, the Python drivers stand in, a finding says so, and it is
restarted.
"""
