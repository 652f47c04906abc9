// A real OpenID Connect provider on loopback. Its sign-in page takes any name, and gives that user of `given.users`.

import Provider from "oidc-provider";

const given = JSON.parse(process.env.BYLEAVE_TEST_GIVEN);
const provider = new Provider(`http://127.0.0.1:${given.port}`, {
  clients: [{ client_id: "byleave", client_secret: given.secret, redirect_uris: given.redirects }],
  claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name", "groups"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...given.users[sub] }) }),
});
provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  const accountId = context.query.user;
  context.type = "html";
  context.body = '<!doctype html><form><label>User <input name="user"></label><button>Continue</button></form>';
  if (!accountId) return;
  const grant = new provider.Grant({ accountId, clientId: "byleave" });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});
provider.listen(given.port, "127.0.0.1");
