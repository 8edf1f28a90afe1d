local pasted = 0
--@include parts/outer
--@include parts/inner
return pasted
