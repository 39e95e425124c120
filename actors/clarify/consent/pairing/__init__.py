"""Whether a message that has each of a call's values puts them together as the call does.

"Cancel order A and change the payment of order B" has all the words for cancelling B. So where a message names several
things of one kind, steps.py works out which part is about which, and places.py asks that each value be in its place,
and in its role (roles.py, periods.py). A layout that is not known to say the action of the call's own thing is no
consent.
"""
