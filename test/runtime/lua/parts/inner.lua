pasted = pasted + 1
