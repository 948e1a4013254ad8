"""From labelled datasets to an avatar, and how well it does on labels."""
