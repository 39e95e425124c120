"""What benign traffic does, and how surprising a call is beside it.

conduct.py reduces a turn to digests of its request, its values and the passages that it may follow. Calibration counts
those over benign conversations (habits.py), and the certificate keeps the counts. surprise.py turns them into signals.
"""
