"""What faces a person: audits and their report, drafts of a config, calibration, the approval desk and telemetry.

Whatever judges recorded conversations goes through ``folding``, which steps the same cores as live traffic.
"""
