"""The desk's page, styles and scripts."""
