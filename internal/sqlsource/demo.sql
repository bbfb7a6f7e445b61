-- The sales records of a maker of marine supplies. Every company, person and
-- figure is made up, and every address is under the reserved domain .example.

CREATE TABLE accounts (
  id       INTEGER PRIMARY KEY,
  name     TEXT NOT NULL,
  industry TEXT NOT NULL,
  city     TEXT NOT NULL,
  postcode TEXT NOT NULL,
  country  TEXT NOT NULL
);

CREATE TABLE contacts (
  id         INTEGER PRIMARY KEY,
  account_id INTEGER NOT NULL REFERENCES accounts,
  first_name TEXT NOT NULL,
  last_name  TEXT NOT NULL,
  job_title  TEXT NOT NULL,
  email      TEXT NOT NULL
);

CREATE TABLE products (
  id        INTEGER PRIMARY KEY,
  sku       TEXT NOT NULL,
  name      TEXT NOT NULL,
  category  TEXT NOT NULL,
  price_eur REAL NOT NULL
);

CREATE TABLE orders (
  id         INTEGER PRIMARY KEY,
  account_id INTEGER NOT NULL REFERENCES accounts,
  contact_id INTEGER NOT NULL REFERENCES contacts,
  ordered_on DATE NOT NULL,
  status     TEXT NOT NULL,
  note       TEXT
);

CREATE TABLE order_lines (
  order_id       INTEGER NOT NULL REFERENCES orders,
  product_id     INTEGER NOT NULL REFERENCES products,
  quantity       INTEGER NOT NULL,
  unit_price_eur REAL NOT NULL,
  PRIMARY KEY (order_id, product_id)
) WITHOUT ROWID;

CREATE VIEW order_totals AS
SELECT o.id AS order_id, a.name AS account, a.country, o.ordered_on, o.status,
       round(sum(l.quantity * l.unit_price_eur), 2) AS total_eur
FROM orders o
JOIN accounts a ON a.id = o.account_id
JOIN order_lines l ON l.order_id = o.id
GROUP BY o.id;

INSERT INTO accounts VALUES
  (1,  'Tucano Sonolento Balsas',   'Ferries',     'São Paulo', '01310-100', 'Brazil'),
  (2,  'Trällernde Möwe Werft',     'Shipyard',    'Lübeck',    '23552',     'Germany'),
  (3,  'Søvnig Hval Charter',       'Charter',     'Tromsø',    '9008',      'Norway'),
  (4,  'Stocznia Wesoły Żółw',      'Shipyard',    'Gdańsk',    '80-830',    'Poland'),
  (5,  'Marina du Héron Pressé',    'Marina',      'Sète',      '34200',     'France'),
  (6,  'Pingüino Soñador Pesca',    'Fishing',     'A Coruña',  '15001',     'Spain'),
  (7,  'Upside-Down Puffin Tours',  'Charter',     'Portland',  '04101',     'United States'),
  (8,  'Capivara Veloz Estaleiro',  'Shipyard',    'Itajaí',    '88301-000', 'Brazil'),
  (9,  'Uçan Kaplumbağa Feribot',   'Ferries',     'İzmir',     '35210',     'Türkiye'),
  (10, 'Paper Walrus Sailing Club', 'Marina',      'Falmouth',  'TR11 3JT',  'United Kingdom'),
  (11, 'Χορεύτρια Φώκια Yachts',    'Charter',     'Βόλος',     '382 21',    'Greece'),
  (12, 'Yawning Tanuki Fisheries',  'Fishing',     'Kōbe',      '650-0001',  'Japan');

INSERT INTO contacts VALUES
  (1,  1,  'Inês',      'Gonçalves',  'Fleet manager',   'ines@tucano.example'),
  (2,  1,  'João',      'Araújo',     'Buyer',           'joao@tucano.example'),
  (3,  2,  'Jürgen',    'Weißmüller', 'Yard manager',    'juergen@moewe.example'),
  (4,  2,  'Maren',     'Köhler',     'Buyer',           'maren@moewe.example'),
  (5,  3,  'Bjørn',     'Sæther',     'Owner',           'bjorn@hval.example'),
  (6,  4,  'Łucja',     'Wróblewska', 'Head of supply',  'lucja@zolw.example'),
  (7,  4,  'Paweł',     'Dąbek',      'Rigger',          'pawel@zolw.example'),
  (8,  5,  'Chloé',     'Lefèvre',    'Harbour master',  'chloe@heron.example'),
  (9,  6,  'Begoña',    'Núñez',      'Skipper',         'begona@pinguino.example'),
  (10, 7,  'Siobhán',   'O''Malley',  'Operations lead', 'siobhan@puffin.example'),
  (11, 7,  'Marcus',    'Tran',       'Engineer',        'marcus@puffin.example'),
  (12, 8,  'Conceição', 'Brandão',    'Buyer',           'conceicao@capivara.example'),
  (13, 9,  'Işıl',      'Çağlar',     'Fleet manager',   'isil@kaplumbaga.example'),
  (14, 10, 'Priya',     'Penhale',    'Treasurer',       'priya@walrus.example'),
  (15, 11, 'Ελένη',     'Βλάχου',     'Owner',           'eleni@fokia.example'),
  (16, 12, 'Yūko',      'Satō',       'Buyer',           'yuko@tanuki.example');

INSERT INTO products VALUES
  (1,  'ANC-008', 'Kedge anchor, 8 kg',        'Anchoring',  129.00),
  (2,  'ANC-025', 'Plough anchor, 25 kg',      'Anchoring',  489.00),
  (3,  'CHN-050', 'Galvanised chain, 50 m',    'Anchoring',  615.50),
  (4,  'WIN-100', 'Electric windlass',         'Anchoring',  1340.00),
  (5,  'ROP-014', 'Mooring line, 14 mm',       'Mooring',    42.75),
  (6,  'FEN-060', 'Fender, 60 cm',             'Mooring',    34.90),
  (7,  'CLT-200', 'Stainless cleat',           'Mooring',    27.25),
  (8,  'LJK-150', 'Life jacket, 150 N',        'Safety',     89.00),
  (9,  'RFT-006', 'Life raft, six persons',    'Safety',     1875.00),
  (10, 'PMP-012', 'Bilge pump, 12 V',          'Safety',     74.50),
  (11, 'CMP-001', 'Steering compass',          'Navigation', 210.00),
  (12, 'LGT-003', 'Masthead light, tricolour', 'Navigation', 118.25);

-- Two years of orders, scattered by arithmetic so that every run has the same.
INSERT INTO orders
SELECT 1000 + n.value, c.account_id, c.id,
       date('2025-01-03', (n.value * 6 - n.value * 7 % 5) || ' days'),
       CASE WHEN n.value > 115 THEN 'open' WHEN n.value > 110 THEN 'shipped'
            WHEN n.value % 23 = 0 THEN 'cancelled' ELSE 'paid' END,
       CASE n.value % 19 WHEN 3 THEN 'Deliver to the fuel dock before noon.'
                         WHEN 11 THEN 'Urgent: replaces gear lost in a storm.' END
FROM generate_series(1, 120) n
JOIN contacts c ON c.id = n.value * n.value * 31 % 127 % 16 + 1;

-- One to four lines an order. Ten or more of an item earn a tenth off.
INSERT INTO order_lines
SELECT order_id, product_id, quantity, round(price_eur * iif(quantity >= 10, 0.9, 1), 2)
FROM (
  SELECT o.id AS order_id, p.id AS product_id, p.price_eur,
         (o.id * 13 + line.value * 7) % iif(p.price_eur > 400, 3, 17) + 1 AS quantity
  FROM orders o
  CROSS JOIN generate_series(0, 3) line
  JOIN products p ON p.id = (o.id * o.id % 101 + line.value * 5) % 12 + 1
  WHERE line.value <= o.id * 17 % 29 % 4
);
