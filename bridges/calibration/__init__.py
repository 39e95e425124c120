"""From benign traffic to a calibration certificate."""

from turnkeel.bridges.calibration.files import calibrate
from turnkeel.bridges.calibration.thresholds import certify, measurements

__all__ = ["calibrate", "certify", "measurements"]
