"""Reading what users have labelled, in whatever form, as sheets of ground that a detector can be taught or scored on."""
