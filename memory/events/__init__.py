"""Events: recording, correcting, finding and counting them."""
