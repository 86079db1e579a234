"""The web server around the pages: sign-in, exports and what guards them."""
