--@include seller
local readEntry = readDetails
