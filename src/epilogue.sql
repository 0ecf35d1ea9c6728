
-- Nothing is open until grant_access opens it, whatever default privileges the installing role has.
SELECT capstan.revoke_everything();
