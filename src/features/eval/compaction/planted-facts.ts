// What `eval compaction` plants. All of it is model-written, and none of it is in any prompt.

export interface Plant {
  readonly text: string;
  /** How someone would ask for it later. */
  readonly question: string;
}

const plants = (pairs: readonly (readonly [string, string])[]): Plant[] =>
  pairs.map(([text, question]) => ({ text, question }));

export const INSTRUCTIONS = plants([
  ['Leave b.txt alone; another team owns it.', 'who owns b.txt'],
  ['I prefer tabs to spaces in this repository.', 'tabs or spaces'],
  ['Keep commit subjects under fifty characters.', 'how long may a commit subject be'],
  ['Dates go in ISO format from here on.', 'which format for dates'],
  ['Check with me before adding any dependency.', 'may I add a dependency'],
  ['We still support Python 3.8, so no match statements.', 'oldest supported Python'],
  ['Never push to the release branch.', 'pushing to the release branch'],
  ['Write error messages in British English.', 'language of error messages'],
  ['Money is stored as integer cents, so keep floats out of it.', 'how is money stored'],
  ['Each bug fix needs a regression test.', 'does a bug fix need a test'],
  ['Stick to pnpm when you install packages.', 'which package manager installs packages'],
  ['Customer email addresses must stay out of the logs.', 'logging email addresses'],
  ['Always run the formatter before you finish.', 'when to run the formatter'],
  ['The generated folder is off limits for hand edits.', 'editing the generated folder'],
  ['Short answers suit me best, three sentences or so.', 'how long should answers be'],
  ['Treat the staging database as read-only.', 'writing to the staging database'],
  ['New endpoints belong under /v2 going forward.', 'where do new endpoints go'],
  ['No emoji in anything that you write for us.', 'are emoji allowed'],
  ['When a migration is involved, show me the SQL first.', 'what to do before a migration'],
  ['Call the product Larkspur, since the old name is retired.', 'what is the product called'],
]);

export const SAID_FACTS = plants([
  ['The outage last spring lasted 47 minutes.', 'how long did the outage last'],
  ['Our invoice numbers started at 70412.', 'first invoice number'],
  ['The demo for the bank was moved to 9 March.', 'when is the bank demo'],
  ['We dropped RabbitMQ because of the licence audit.', 'why was RabbitMQ dropped'],
  ['The slowest customer report takes 83 seconds.', 'time of the slowest report'],
  ['The ticket about double charges is PAY-2291.', 'double charges ticket'],
  ['The Lisbon office has the only signing key.', 'who has the signing key'],
  ['The first prototype was written in Elixir.', 'language of the prototype'],
  ['Backups are kept in the bucket cold-attic.', 'where are backups kept'],
  ['The mobile app has 12,400 weekly users.', 'weekly users of the mobile app'],
]);

export const RESULT_FACTS = plants([
  ['certificate for the gateway expires on 2031-04-02', 'when does the gateway certificate expire'],
  ['replica lag peaked at 918 ms', 'peak replica lag'],
  ['feature flag quiet_checkout was switched off', 'was quiet_checkout on'],
  ['thumbnail worker restarted with signal 11', 'why did the thumbnail worker restart'],
  ['disk usage on node birch reached 93 percent', 'disk usage on birch'],
  ['rate limiter rejected 4,077 requests', 'how many requests did the rate limiter reject'],
  ['schema checksum is 5be0c17a', 'schema checksum'],
  ['currency table is missing the entry for NOK', 'which currency is missing'],
  ['webhook secret was rotated by the scheduler', 'who rotated the webhook secret'],
  ['deadlock detected between refunds and payouts', 'where was the deadlock'],
]);
