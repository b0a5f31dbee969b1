"""Every role beside one worker, for `trimtab run` and the single pod."""
