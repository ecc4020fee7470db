"""Reading what users have labelled, in any form, as sheets that a detector can be taught or scored on."""
