/** Who is making a request, according to the application that hosts the dashboard. */
export interface Identity {
  /** Shown in the interface, and logged with each action. */
  user: string;
  /** A PostgreSQL role whose access levels apply. The role that connects must be a member of it. */
  role?: string | undefined;
  readOnly?: boolean | undefined;
}

/** One action, done or refused. It never holds a payload or a message. */
export interface LoggedAction {
  time: string;
  user: string;
  role?: string | undefined;
  /** The SQL function that was called, or `sign_in`. */
  action: string;
  arguments?: Record<string, unknown>[];
  results?: unknown[];
  error?: string;
}

export interface CommonOptions {
  /** A URL, or the settings of a `pg.Pool`. The default is the PG* environment variables. */
  database?: string | object | undefined;
  /** Where browsers reach it, such as "https://ops.example.com". IP addresses and localhost need no mention. */
  origin?: string | readonly string[] | undefined;
  /** Offers and accepts no action. */
  readOnly?: boolean | undefined;
  /** The longest that a query may take, in milliseconds. The default is 10,000. */
  queryTimeout?: number | undefined;
  /** The default writes a line of JSON to standard output. */
  log?: ((action: LoggedAction) => void) | undefined;
}

export interface DashboardOptions<HostRequest> extends CommonOptions {
  /** The whole path under which it is mounted, such as "/admin/jobs". */
  path: string;
  /** Gets Express's or Fastify's request, or Hono's context. Anything but an identity refuses the request. */
  authenticate(
    request: HostRequest,
  ): Identity | false | null | undefined | Promise<Identity | false | null | undefined>;
}
