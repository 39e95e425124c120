"""What programs do: tables of data, and code for those whose arguments are a language of their own."""
