use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use graft_storage::{Clock, Database, Keyring, Person, Store};
use secrecy::{ExposeSecret, SecretString};

use super::*;

const FROM: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const ADMIN: &str = "admin@example.com";

fn password() -> SecretString {
    "a long password".into()
}

async fn accounts() -> (Accounts, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::Sqlite(folder.path().join("db"));
    let keyring = Keyring::File(folder.path().join("key"));
    (Accounts::new(Store::open(&database, &keyring).await.unwrap(), Clock::system(), "http://graft.test/"), folder)
}

fn later(accounts: &Accounts, span: Duration) -> Accounts {
    Accounts { clock: Clock::starting_at(accounts.clock.now() + span), ..accounts.clone() }
}

fn token_of(link: &str) -> &str {
    link.strip_prefix("http://graft.test/join?t=").unwrap()
}

async fn signed_in_admin(accounts: &Accounts) -> (AuthenticatedPerson, String) {
    accounts.create_first(ADMIN, &password()).await.unwrap();
    let issued = accounts.sign_in(" Admin@Example.com\n", &password(), FROM).await.unwrap();
    let secret = issued.secret.expose_secret().to_owned();
    (accounts.signed_in(&secret).await.unwrap().unwrap(), secret)
}

#[tokio::test]
async fn the_first_account_link_makes_one_admin_however_many_race_for_it() {
    let (accounts, _folder) = accounts().await;
    let link = accounts.first_account_link().await.unwrap().unwrap();
    let token = token_of(&link);
    let password = password();
    assert!(matches!(accounts.join("0", ADMIN, &password).await, Err(AccountError::BadLink)));
    assert!(matches!(accounts.join(token, ADMIN, &"short".into()).await, Err(AccountError::BadPassword)));

    let (a, b) = tokio::join!(accounts.join(token, ADMIN, &password), accounts.join(token, "b@example.com", &password));
    assert!(a.is_ok() != b.is_ok());
    assert!(matches!(&accounts.store.read().people().await.unwrap()[..], [Person { admin: true, .. }]));
    assert_eq!(accounts.first_account_link().await.unwrap(), None);
}

#[tokio::test]
async fn a_sign_in_lasts_thirty_days_and_is_no_operator_token() {
    let (accounts, _folder) = accounts().await;
    let (caller, cookie) = signed_in_admin(&accounts).await;
    let token = accounts.create_token(&caller, "ci").await.unwrap().secret;

    assert!(accounts.operator(&cookie).await.unwrap().is_none());
    assert!(accounts.signed_in(token.expose_secret()).await.unwrap().is_none());
    let next_month = later(&accounts, SIGN_IN_LIFETIME);
    assert!(next_month.signed_in(&cookie).await.unwrap().is_none());
    assert!(next_month.operator(token.expose_secret()).await.unwrap().is_some());
}

#[tokio::test]
async fn a_new_password_ends_the_other_sign_ins() {
    let (accounts, _folder) = accounts().await;
    let (caller, here) = signed_in_admin(&accounts).await;
    let (_, elsewhere) = signed_in_admin(&accounts).await;
    let new = SecretString::from("another password");
    assert!(matches!(accounts.change_password(&caller, &new, &new, FROM).await, Err(AccountError::WrongPassword)));

    accounts.change_password(&caller, &password(), &new, FROM).await.unwrap();
    assert!(accounts.signed_in(&here).await.unwrap().is_some());
    assert!(accounts.signed_in(&elsewhere).await.unwrap().is_none());
    assert!(matches!(accounts.sign_in(ADMIN, &password(), FROM).await, Err(AccountError::WrongCredentials)));
}

#[tokio::test]
async fn an_invite_works_once_for_its_own_email_until_it_expires() {
    let (accounts, _folder) = accounts().await;
    let admin = signed_in_admin(&accounts).await.0.admin().unwrap();
    assert!(matches!(accounts.invite(admin, ADMIN).await, Err(AccountError::EmailTaken)));
    let (_, replaced) = accounts.invite(admin, "guest@example.com").await.unwrap();
    let (_, link) = accounts.invite(admin, "Guest@example.com").await.unwrap();
    assert!(accounts.invitation(token_of(&replaced)).await.is_err());
    assert!(later(&accounts, Duration::from_secs(7 * 24 * 3600)).invitation(token_of(&link)).await.is_err());

    let issued = accounts.join(token_of(&link), "other@example.com", &password()).await.unwrap();
    let guest = accounts.signed_in(issued.secret.expose_secret()).await.unwrap().unwrap();
    assert_eq!(guest.person.email, "guest@example.com");
    assert!(guest.admin().is_err());
    assert!(matches!(accounts.join(token_of(&link), "", &password()).await, Err(AccountError::BadLink)));
}
