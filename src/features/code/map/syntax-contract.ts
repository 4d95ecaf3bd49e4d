import { defineContract } from 'heddle/pack';

export interface SyntaxProblem {
  /** From 1. */
  readonly line: number;
  readonly message: string;
}

export interface Syntax {
  /** The syntax errors in a file's text, in order. None if its language, known by `path`, is not one that can be parsed. */
  check(path: string, text: string): Promise<SyntaxProblem[]>;
}

export const Syntax = defineContract<Syntax>('Syntax');
