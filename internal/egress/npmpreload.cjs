// parallel-cc has Node load this script in a sandbox that uses the npm broker.
//
// A lock file names a registry's real address, which the sandbox cannot reach and has no token for. So in npm, pnpm
// and Yarn, this script sends each request for that registry to its broker instead. It changes no other program.
'use strict';

const PACKAGE_MANAGER = /(^|\/)(npm|npx|pnpm|pnpx|yarn|yarnpkg)(-cli|-\d[\w.-]*|-berry)?(\.[cm]?js)?$/;

// findRoute returns the route with the longest path that leads to a URL.
function findRoute(routes, url) {
  // Yarn's default registry is another name for npm's own.
  const href = url.href.replace(/^https:\/\/registry\.yarnpkg\.com\//, 'https://registry.npmjs.org/');
  const leadsThere = (route) => href.startsWith(new URL(route.registry).href) || href.startsWith(route.broker);
  return routes.filter(leadsThere).sort((a, b) => b.registry.length - a.registry.length)[0];
}

// requestedURL returns the URL that the options of a request name, or undefined if they name none.
function requestedURL(options, defaultProtocol) {
  const path = options.path || '/';
  const origin = `${options.protocol || defaultProtocol}//${options.hostname || options.host}`;
  try {
    // A request to a proxy has a whole URL as its path.
    return new URL(path.startsWith('/') ? origin + (options.port ? `:${options.port}` : '') + path : path);
  } catch (error) {
    return undefined;
  }
}

// readArguments takes the arguments of http.request in any of their forms.
function readArguments(args) {
  const options = {};
  let callback;
  for (const argument of args) {
    if (typeof argument === 'function') {
      callback = argument;
    } else if (typeof argument === 'string' || argument instanceof URL) {
      const { protocol, hostname, port, pathname, search } = new URL(argument);
      Object.assign(options, { protocol, hostname, port, path: pathname + search });
    } else {
      Object.assign(options, argument);
    }
  }
  return { options, callback };
}

// brokerOptions returns the options of the same request to a route's broker.
function brokerOptions(route, url, options) {
  const headers = { authorization: `Bearer ${route.placeholder}` };
  for (const [name, value] of Object.entries(options.headers || {})) {
    if (!/^(authorization|host)$/i.test(name)) {
      headers[name] = value;
    }
  }
  const { hostname, port } = new URL(route.broker);
  const { method, signal, timeout } = options;
  return { hostname, port, path: url.pathname + url.search, method, headers, signal, timeout };
}

function redirectRequests(routes) {
  const http = require('http');
  const plainRequest = http.request;
  const agent = new http.Agent({ keepAlive: true, maxSockets: 32 });
  for (const [library, protocol] of [[http, 'http:'], [require('https'), 'https:']]) {
    const original = library.request;
    library.request = function request(...args) {
      const { options, callback } = readArguments(args);
      const url = requestedURL(options, protocol);
      const route = url && findRoute(routes, url);
      if (!route) {
        return original.apply(this, args);
      }
      const brokered = plainRequest({ ...brokerOptions(route, url, options), agent }, callback);
      // Yarn 1 asks the socket whether the registry's certificate was valid. The broker checks that on the host.
      return brokered.on('socket', (socket) => Object.assign(socket, { authorized: true }));
    };
  }
}

if (process.env.PARALLEL_CC_NPM_ROUTES && PACKAGE_MANAGER.test(process.argv[1] || '')) {
  const settings = JSON.parse(process.env.PARALLEL_CC_NPM_ROUTES);
  redirectRequests(settings.routes);
  // npm no longer has to replace the registry's host itself, which it would also do in the URL of a git dependency.
  if (process.env.npm_config_replace_registry_host === settings.fallbackReplacedHost) {
    process.env.npm_config_replace_registry_host = settings.replacedHost;
  }
}
