"""From a document to pixels, and from pixels back to sites."""
