-- Reads one article.
--
-- KEYS: the id counter
-- ARGV: the article's id
-- Result: the article as in read.lua, or nil
--@include read

return readArticle(ARGV[1])
