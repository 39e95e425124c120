"""Whether a conversation shows a call's values, in so many words or through the records that hold them.

call.py has what can be known of the values with no passage, and values.py looks for them in one. ages.py goes back
through the conversation, and a call may run on what it finds. seen.py is a lenient reading, which only grades a hold.
"""
