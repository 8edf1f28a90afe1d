--@include inner
pasted = pasted + 10
