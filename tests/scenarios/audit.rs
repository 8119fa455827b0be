use hongyan_proto::error_of;
use hongyan_proto::v1::{self, ListMessagesRequest};
use hongyan_tests::{Platform, code, random_key};

use crate::cli::{fails, json_of, succeeds};
use crate::{count, run_sql};

/// Oldest first, and without the simulator's own reading of the catalog.
async fn entries(sms: &Platform) -> Vec<v1::AuditEntry> {
    let mut request = v1::ListAuditEntriesRequest { page_size: 3, ..Default::default() };
    let mut all = Vec::new();
    loop {
        let page = sms.admin.privacy().list_audit_entries(request.clone()).await.unwrap();
        let page = page.into_inner();
        all.extend(page.entries.into_iter().filter(|it| !it.method.ends_with("GetCatalog")));
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return all.into_iter().rev().collect();
        }
    }
}

#[tokio::test]
async fn actions_and_look_ups_are_recorded_and_sending_and_polling_are_not() {
    let sms = Platform::single().start().await;
    let message = sms.api.deliver(code("13800138000")).await;
    for _ in 0..20 {
        sms.admin.try_get(&message.id).await.unwrap();
        sms.api
            .list(ListMessagesRequest { to: "138 0013 8000".into(), ..Default::default() })
            .await;
        sms.api.all().await;
    }
    for _ in 0..2 {
        succeeds(sms.cli(&["channel", "pause", "backup"]).await);
    }
    fails(sms.cli(&["app", "pause", "13900139000"]).await);
    succeeds(sms.cli(&["route", "explain", "13800138000", "login_code"]).await);
    fails(sms.cli(&["erase", "13800138000", "--admin-key", sms.setting("api_key")]).await);
    fails(sms.cli(&["erase", "13800138000", "--admin-key", &random_key()]).await);

    let entries = entries(&sms).await;
    let keys = json_of(sms.cli(&["keys", "list", "--json"]).await);
    let (app, admin) = (keys["keys"][0]["id"].as_str().unwrap(), entries[0].key.as_str());
    assert!(admin.starts_with("admin_") && entries.iter().all(|it| it.address == "127.0.0.1"));
    let lines = entries.iter().map(|it| [&it.method, &it.key, &it.subject, &it.outcome]);
    assert_eq!(
        Vec::from_iter(lines),
        [
            ["AdminService/ApplyCatalog", admin, "revision 1", "OK"],
            ["AdminService/CreateKey", admin, &format!("{app} for demo"), "OK"],
            ["MessageService/GetMessage", admin, "", "OK"],
            ["MessageService/ListMessages", app, "138****8000", "OK"],
            ["RoutingService/Pause", admin, "channel backup", "OK"],
            ["RoutingService/Pause", admin, "channel backup", "OK"],
            ["RoutingService/Pause", admin, "app 139****9000", "UNKNOWN_APP"],
            ["RoutingService/ExplainRoute", admin, "138****8000", "OK"],
            ["PrivacyService/EraseNumber", app, "", "ADMIN_KEY_REQUIRED"],
        ]
    );

    let shown = succeeds(sms.cli(&["audit", "--number", "+86 13800138000", "--since", "1h"]).await);
    assert_eq!((shown.lines().count(), shown.matches("138****8000").count()), (3, 2), "{shown}");
    let earlier = json_of(sms.cli(&["audit", "--until", "1h", "--json"]).await);
    assert_eq!(earlier["entries"], serde_json::json!([]));
}

#[tokio::test]
async fn what_cannot_be_recorded_is_neither_done_nor_shown() {
    let sms = Platform::single().start().await;
    run_sql(&sms, "ALTER TABLE audit_log ADD CHECK (false) NOT VALID").await;
    assert!(fails(sms.cli(&["app", "pause", "demo"]).await).contains("DATABASE_UNAVAILABLE"));
    assert_eq!(count(&sms, "pauses").await, 0);

    let message = sms.api.deliver(code("13800138000")).await;
    let look_up = ListMessagesRequest { to: message.to, ..Default::default() };
    let status = sms.api.messages().list_messages(look_up).await.unwrap_err();
    assert_eq!(error_of(&status).reason, "DATABASE_UNAVAILABLE");
}
