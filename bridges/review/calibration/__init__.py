"""From benign traffic to a calibration certificate."""

from turnkeel.bridges.review.calibration.files import calibrate
from turnkeel.bridges.review.calibration.thresholds import certify, measurements

__all__ = ["calibrate", "certify", "measurements"]
