"""For the people who answer held calls: their page, its routes, and the webhook that calls them to it.

``app`` routes with Starlette, once ``approvers`` has checked the token and the origin. The page is static, and fetches
all that it shows. ``routes`` reads and answers requests through the store alone, so the agent may be any process.
``facts`` says what an approver sees, here and in the terminal. ``delivery`` takes events from the store, and
``webhook`` posts them, as JSON or as ``slack`` words them.
"""
