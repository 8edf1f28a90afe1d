local pasted = 0
--@include parts/outer
--@include ../lua/parts/inner
return pasted
