const SECRET_PURPOSES = ['current-password', 'new-password', 'one-time-code', 'cc-number', 'cc-csc'];

/** Selects the fields whose values are shown to nobody. */
export const SECRET_FIELDS = [
  'input[type=password i]',
  ...SECRET_PURPOSES.map((purpose) => `input[autocomplete~=${purpose} i]`),
].join(', ');
