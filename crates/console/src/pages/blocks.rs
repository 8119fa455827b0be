use axum::Form;
use axum::extract::Query;
use axum::response::Redirect;
use hongyan_proto::v1::blocklist_service_client::BlocklistServiceClient;
use hongyan_proto::v1::{self, Blocklist, Category};
use maud::{Markup, html};
use serde::Deserialize;

use crate::visit::{Shown, Visit, Visitor};
use crate::widgets::{Tone, badge, form, hidden, masked, more, table, tabs};

const PATH: &str = "/console/blocklists";

#[derive(Deserialize)]
pub(crate) struct Listing {
    list: Option<i32>,
    #[serde(default)]
    page: String,
}

pub(crate) async fn list(visit: Visitor, Query(listing): Query<Listing>) -> Shown {
    let list = listing.list.unwrap_or(Blocklist::OptOut.into());
    let request = v1::ListBlocksRequest { list, page_token: listing.page, ..Default::default() };
    let page = BlocklistServiceClient::new(visit.rpcs()).list_blocks(request).await?.into_inner();
    let lists = [
        (Blocklist::OptOut.into(), visit.say("Opt-outs", "退订")),
        (Blocklist::Complaint.into(), visit.say("Complaints", "投诉")),
        (Blocklist::Carrier.into(), visit.say("Carriers", "运营商")),
    ];
    let fields = html! {
        (hidden("list", &list.to_string()))
        label { (visit.say("Number", "手机号")) input name="number" type="tel" required autocomplete="off"; }
        label { (visit.say("Source", "来源")) input name="source" value="console" maxlength="64"; }
        button.main name="change" value="add" { (visit.say("Add", "加入")) }
        button.risky name="change" value="remove" { (visit.say("Remove", "移出")) }
    };
    let headings = [
        ("Number", "手机号"),
        ("Stops", "拦截类别"),
        ("Source", "来源"),
        ("Since", "时间"),
        ("Until", "到期"),
    ];
    let body = html! {
        (tabs("list", list, lists))
        @if visit.may_change() { .card.fields { (form(&visit, PATH, fields)) } }
        (table(&visit, &headings, page.blocks.iter().map(|it| row(&visit, it))))
        (more(&visit, &format!("list={list}&"), &page.next_page_token))
    };
    Ok(body.into())
}

fn row(visit: &Visit, block: &v1::Block) -> Markup {
    let name = |category| match category {
        Category::Verification => visit.say("Login codes", "验证码"),
        Category::Notification => visit.say("Notifications", "通知"),
        _ => visit.say("Marketing", "营销"),
    };
    html! {
        td { b { (masked(&block.number)) } }
        td { @for category in block.categories() { (badge(Tone::Plain, name(category))) " " } }
        td { (block.source) }
        td { time { (visit.time(block.create_time)) } }
        td { time { (visit.time(block.expire_time)) } }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Add,
    Remove,
}

#[derive(Deserialize)]
pub(crate) struct Entry {
    list: i32,
    number: String,
    source: String,
    change: Change,
}

pub(crate) async fn change(visit: Visitor, Form(entry): Form<Entry>) -> Shown<Redirect> {
    let (Entry { list, number, source, change }, mut client) =
        (entry, BlocklistServiceClient::new(visit.rpcs()));
    let mut errors = match change {
        Change::Add => {
            let blocks = vec![v1::Block { number, list, source, ..Default::default() }];
            client.add_blocks(v1::AddBlocksRequest { blocks }).await?.into_inner().errors
        }
        Change::Remove => {
            let request = v1::RemoveBlocksRequest { list, numbers: vec![number] };
            client.remove_blocks(request).await?.into_inner().errors
        }
    };
    errors.remove(&0).map_or(Ok(Redirect::to(&format!("{PATH}?list={list}"))), |it| Err(it.into()))
}
