"""pydantic-ai.

``capability`` hears each model request and response, and judges each call once its arguments are valid. A held call
raises ``ApprovalRequired``, so the run ends with it deferred. ``history`` tells the user's prompts from other text that
has their role.
"""
