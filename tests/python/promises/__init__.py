"""What every later release must keep: the API that was offered, and the files that were saved."""
