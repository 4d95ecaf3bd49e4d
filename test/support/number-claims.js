// Claims that a model wrote and labelled. Each row is a source, a quote from it, claims that are true to it, and claims with a wrong number.
const TABLE = `Results (in thousands of euros)

| Item | 2023 | 2024 | Margin (%) |
|---|---|---|---|
| Revenue | 1,200 | 1,450 | 12.5 |
| Net result | (300) | 85 | |
| Staff costs | 640 | 710 | 0.993 |`;

export const CLAIMS = [
  [
    'The plant employs 1 200 people in Lyon. Another 75 work in Nice.',
    'The plant employs',
    [
      'It has 1,200 staff.',
      'It has 1200 staff.',
      'About 1.2 thousand work there.',
      '1. It has 1,200 staff, as page 4 and clause 3.2(1) say.',
    ],
    ['It has 75 staff.', 'It has 12,000 staff.', 'It has 1,300 staff.'],
  ],
  [
    'Der Umsatz lag bei 1.200,5 Euro, die Marge bei 3,5 Prozent.',
    'Der Umsatz lag bei',
    ['Sales were €1,200.50.', 'The margin was 3.5%.', 'Die Marge war 3,5 %.'],
    ['Sales were €1.20.', 'The margin was 35%.'],
  ],
  [
    'Sales reached $1,234,567 in Q3 of FY24, during COVID-19.',
    'Sales reached',
    [
      'Sales were $1.2 million.',
      'Sales were $1.23m in Q3 2024.',
      'Sales were over $1 million despite COVID-19 and H1N1.',
      'They came to roughly 1,200,000 dollars.',
    ],
    [
      'Sales were $1.3 million.',
      'Sales were $1.2 billion.',
      'Sales were $1.2 million in 2022.',
      'There were 19 sales.',
    ],
  ],
  [
    'The fund holds 2.4 billion euros for 3 to 4 million savers.',
    'The fund holds',
    ['It holds €2,400,000,000.', 'It holds EUR 2.4bn.', 'It serves at least 3 million.', 'It holds 2,400 million.'],
    ['It holds €2.4m.', 'It serves 5 million.'],
  ],
  [
    'New parents get sixteen weeks, and twenty-five days of holiday after three years.',
    'New parents get',
    ['They get 16 weeks.', 'One of the two benefits is 25 days of holiday.', 'It takes three years.'],
    ['They get 18 weeks.', 'They get fifteen weeks.', 'It takes five years.', 'They get 30 days.', 'They get 20 days.'],
  ],
  [
    'Prices rose 12 percent at 40 shops, and a third of buyers left.',
    'Prices rose',
    ['Prices rose 12%.', 'Prices rose twelve per cent.', 'Some 33% of buyers left.'],
    ['Prices rose 21%.', 'Prices rose 10%.', 'Prices rose 40%.'],
  ],
  [
    'The sample held 3 × 10⁶ cells at a dose of 10⁻³ mol and 5 µg per m².',
    'The sample held',
    [
      'It held 3 million cells.',
      'It held 3e6 cells, with 5 µg/m².',
      'The dose was 0.001 mol.',
      'The dose was 10^-3 mol.',
    ],
    ['It held 106 cells.', 'It held 3 × 10⁵ cells.', 'The dose was 10 mol.'],
  ],
  [
    'The lease starts on 2024-03-15 at 14:30 and runs to 31 December 2026.',
    'The lease starts',
    [
      'It starts on 15 March 2024.',
      'It starts on March 15th, 2024 at 2:30 pm.',
      'It ends on 31/12/2026.',
      'It covers 2024–26.',
    ],
    ['It starts on 16 March 2024.', 'It starts on 15 April 2024.', 'It ends in 2027.', 'It starts at 15:30.'],
  ],
  [
    TABLE,
    'Revenue | 1,200',
    [
      'Revenue was €1.45 million in 2024.',
      'Revenue was 1,200 thousand euros in 2023.',
      'The margin was 12.5%.',
      'It rose by €250,000 [calc: 1,450,000 - 1,200,000 = 250,000].',
      'It rose 21% [calc: (1450 - 1200) / 1200 = 20.8%].',
      'The mean is 1,325 [calc: (1,200 + 1,450) / 2 = 1,325].',
    ],
    [
      'It is 0.993.',
      'Revenue was 710 in 2024.',
      'Revenue was €1.45 billion.',
      'It rose 17%.',
      'It rose by 350 [calc: 1,450 - 1,200 = 350].',
      'It rose by 450 [calc: 1,450 - 1,000 = 450].',
      'It rose by 260 [calc: 1,450 - 1,200 = 250].',
      'It is 7 [calc: process.exit(7) = 7].',
    ],
  ],
  [
    TABLE,
    'Net result | (300)',
    ['The result was −300 in 2023.', 'It lost €300k in 2023.', 'It gained 385 [calc: 85 - (-300) = 385].'],
    ['The result was -85 in 2024.', 'It lost 30.'],
  ],
  [
    '# Survey 2021\n\nAccuracy was 0.9934 on Windows 10, with p = .04 and n = 1,187.',
    'Accuracy was 0.9934',
    [
      'Accuracy was 0.993 in 2021.',
      'Accuracy was 99.3%.',
      'About 1,200 took part (p = 0.04).',
      'It ran on Windows 10 under ISO 9001.',
      'Accuracy was 0.99, but the survey gives no figure for 2022.',
    ],
    ['Accuracy was 0.994.', 'It ran on Windows 11.', 'It had p = 0.4.', 'It had 1,178 people.'],
  ],
  [
    'In 2019 the firm moved. Its rent then fell by 8.5%, to £4.2k a month.',
    'Its rent then fell',
    [
      'In 2019 rent changed by -8.5%.',
      'Rent was £4,200 a month.',
      'That is £50,400 a year [calc: 4,200 × 12 = 50,400].',
    ],
    ['In 2020 rent fell 8.5%.', 'Rent was £42,000.'],
  ],
  [
    'The monthly fee is ~~40~~ 35 euros.',
    'The monthly fee is',
    ['It is 35 euros.', 'It was changed from 40 to 35 euros.'],
    ['It is 40 euros.', 'It is 4035 euros.'],
  ],
  [
    'Notice is long.\n\n[Comment by Ann on "long": Notice should be 90 days]',
    'Notice should be 90 days',
    ['A comment by Ann proposes 90 days.'],
    ['Notice is 90 days.'],
  ],
  [
    '公司去年收入为120万元，员工有35人。',
    '公司去年收入为',
    ['Revenue was 1.2 million yuan.', '员工有35人。'],
    ['员工有53人。'],
  ],
];
