use hongyan_proto::v1::MessageState;
use hongyan_tests::{Platform, code, eventually, notice, promo, random_key, unique_number};
use tokio::process::Command;

use crate::cli::{fails, succeeds};
use crate::{count, run_sql};

async fn restart(sms: &mut Platform, name: &str, key: &str, previous: &str) {
    let process = sms.processes.iter_mut().find(|it| it.name == name).unwrap();
    process.set("master_key", key);
    process.set("previous_master_key", previous);
    assert!(process.stop().await.success());
    process.start().await;
}

/// Delivers a message through each gateway.
async fn deliver_through_each(sms: &Platform) {
    for gateway in &sms.gateways {
        let request = code(&unique_number());
        let sent =
            eventually(async || gateway.try_send(request.clone()).await, Result::is_ok).await;
        sms.api.wait_until(&sent.unwrap(), MessageState::Delivered).await;
    }
}

#[tokio::test]
async fn after_a_rotation_and_removal_of_the_old_key_old_messages_open_and_opt_outs_hold() {
    let mut sms = Platform::cluster().start().await;
    let (old, new) = (sms.setting("master_key").to_owned(), random_key());
    let request = notice(&unique_number());
    let first = sms.api.deliver(request.clone()).await;
    sms.vendors.reply("primary", &first.to, "TD").await;
    eventually(async || sms.admin.replies_from(&first.to).await.len(), |count| *count == 1).await;
    assert!(fails(sms.cli(&["rotate-master-key"]).await).contains("no previous_master_key"));

    let names = ["gateway-1", "gateway-2", "worker-1", "worker-2", "receipt-callback"];
    let note_old_name = "CREATE TABLE old AS SELECT application_name FROM pg_stat_activity
                         WHERE datname = current_database() AND application_name LIKE 'hongyan %'";
    run_sql(&sms, note_old_name).await;
    for name in &names[..4] {
        restart(&mut sms, name, &new, &old).await;
    }
    let early = fails(sms.cli(&["rotate-master-key"]).await);
    assert!(early.contains("NEW_KEY_NOT_DEPLOYED") && early.contains("another master_key"));

    // The last process is out of sight during the rotation, and comes back with only the old key.
    let straggler = sms.process("receipt-callback");
    straggler.freeze();
    let rotate = async || {
        let cut_off = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                       WHERE application_name IN (SELECT * FROM old)";
        run_sql(&sms, cut_off).await;
        sms.cli(&["rotate-master-key"]).await
    };
    eventually(rotate, |output| output.status.success()).await;
    straggler.thaw();
    straggler.wait_until_degraded("postgres", true).await;
    restart(&mut sms, "receipt-callback", &new, &old).await;
    succeeds(sms.cli(&["rotate-master-key"]).await);
    assert_eq!(count(&sms, "keyring WHERE purpose = 'data'").await, 2);
    deliver_through_each(&sms).await;

    // Running processes go over to the new data key when its notice is up.
    let notice_is_up = "UPDATE keyring SET seals_from = now() WHERE id = 2;
                        UPDATE config_generation SET generation = generation + 1";
    run_sql(&sms, notice_is_up).await;
    let sealed_anew = async || {
        deliver_through_each(&sms).await;
        count(&sms, "messages WHERE get_byte(envelope, 1) = 2").await
    };
    eventually(sealed_anew, |count| *count >= 2).await;

    for name in names {
        restart(&mut sms, name, &new, "").await;
    }
    deliver_through_each(&sms).await;
    assert_eq!(sms.api.send(request).await.id, first.id);
    assert_eq!(sms.api.try_get(&first.id).await.unwrap().to, first.to);
    assert_eq!(sms.api.refusal(promo(&first.to)).await.reason, "OPTED_OUT");
    assert!(succeeds(sms.cli(&["block", "export", "opt-out"]).await).contains(&first.to[3..]));

    let worker = sms.process("worker-1");
    worker.kill();
    let refused = Command::from(worker.command()).env("HONGYAN_MASTER_KEY", old).output().await;
    assert!(fails(refused.unwrap()).contains("master_key is not the key"));
}
