import { json, same } from './checking.mjs';

same(json('app.json'), { name: 'shuttle', version: '1.5.0', private: true }, 'app.json');
