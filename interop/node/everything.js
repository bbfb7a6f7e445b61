// Runs the reference server: everything.js stdio | sse | streamableHttp
//
// By itself it listens on every interface, and one of its tools prints the
// environment. Here it takes a free port on loopback, and prints the address.
import { Server } from 'node:net';

const listen = Server.prototype.listen;

Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => console.error(`serving http://127.0.0.1:${this.address().port}/`));
};

await import('@modelcontextprotocol/server-everything/dist/index.js');
