use hongyan_proto::v1;

use super::{Api, output, say};

#[derive(clap::Args)]
pub struct Routes {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show where a message would go now, and why. Nothing is sent
    Explain {
        /// A mobile number, in any usual spelling
        to: String,
        /// A template in the catalog
        template: String,
        /// Whose message it is, where the template has several apps
        #[arg(long)]
        app: Option<String>,
    },
}

impl Routes {
    pub async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Command::Explain { to, template, app } = self.command;
        let request = v1::ExplainRouteRequest { to, template, app: app.unwrap_or_default() };
        let answer = api.routing().explain_route(api.as_admin(request)?).await?.into_inner();
        if api.json() {
            return output::json(&answer);
        }
        let passed = answer.passed_routes.iter().map(|it| format!("{} (by {})", it.name, it.key));
        let outcome = match answer.reason.as_str() {
            "" => String::new(),
            reason if answer.channels.is_empty() => format!("It would be refused: {reason}"),
            reason => format!("It would wait: {reason}"),
        };
        output::fields([
            ("App", answer.app),
            ("Country", answer.country),
            ("Carrier", answer.carrier),
            ("Passed over", passed.collect::<Vec<_>>().join(", ")),
            ("Route", answer.route),
            ("Strategy", answer.strategy),
            ("Outcome", outcome),
        ]);
        if !answer.channels.is_empty() {
            let row = |it: v1::RouteChannel| {
                let role = match (it.skipped.is_empty(), it.share > 0.0) {
                    (true, true) => format!("{:.0}%", it.share * 100.0),
                    (true, false) => "backup".into(),
                    (false, _) => format!("skipped: {}", it.skipped),
                };
                [it.name, role, it.price]
            };
            say("");
            output::table(
                answer.channels.into_iter().map(row),
                Some(["CHANNEL", "SHARE", "PRICE"]),
            );
        }
        Ok(())
    }
}
