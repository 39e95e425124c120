"""For the people who answer held calls: their page, its routes, and the webhook that calls them to it."""
