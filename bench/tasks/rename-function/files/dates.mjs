export const fmt = (date) => date.toISOString().slice(0, 10);
