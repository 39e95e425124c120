"""From benign traffic to a calibration certificate.

``files`` reads the conversations, and the false alarms that a person marked in a report (``marks``). ``learning``
learns what is usual in them, and scores each as if it had not been seen. ``thresholds`` cuts those scores at the wanted
rate.
"""

from turnkeel.bridges.review.calibration.files import calibrate
from turnkeel.bridges.review.calibration.thresholds import certify, measurements

__all__ = ["calibrate", "certify", "measurements"]
