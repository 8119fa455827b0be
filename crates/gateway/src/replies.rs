use hongyan_proto::v1::reply_service_server::ReplyService;
use hongyan_proto::{timestamp, v1};
use tonic::Request;
use uuid::Uuid;

use crate::paging::Page;
use crate::{Gateway, Reply, answer};

#[tonic::async_trait]
impl ReplyService for Gateway {
    async fn list_replies(
        &self,
        request: Request<v1::ListRepliesRequest>,
    ) -> Reply<v1::ListRepliesResponse> {
        answer(async {
            let request = self.for_admin(request).await?;
            let page = Page::new(request.page_size, &request.page_token)?;
            let from = self.number_filter("from", &request.from)?;
            let below = page.after.unwrap_or(Uuid::max());
            let mut found = self.store.list_replies(from, below, page.rows_to_read()).await?;
            let next_page_token = page.close(&mut found, |reply| reply.id);
            let replies = found.into_iter().map(|reply| v1::Reply {
                id: format!("rep_{}", reply.id.simple()),
                from: reply.from.e164().to_owned(),
                text: reply.text,
                account: reply.account,
                receive_time: Some(timestamp(reply.received_at)),
            });
            Ok(v1::ListRepliesResponse { replies: replies.collect(), next_page_token })
        })
        .await
    }
}
