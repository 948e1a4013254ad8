"""From levels to answers: regions through time, and how well they match labels."""
