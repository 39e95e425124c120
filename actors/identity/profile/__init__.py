"""What benign traffic does, as counts that a certificate keeps, and how surprising a call is under them."""
