"""From labelled rows to a rule set. Nothing here knows what kind of data the rows came from."""
