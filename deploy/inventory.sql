-- A sample table for the row cache. PostgreSQL's container runs this once, on an empty volume.
CREATE TABLE inventory (
  id bigint PRIMARY KEY,
  name text NOT NULL,
  price numeric(12, 2) NOT NULL,
  stock integer NOT NULL
);

INSERT INTO inventory VALUES (42, 'Green tea', 2.99, 120), (43, 'Teapot', 24.50, 8);
