//! Trying one call under the draft and the live policy.

use askama::Template;
use axum::Form;
use axum::extract::Query;

use crate::access::{Actor, Can, can};
use crate::activity;
use crate::error::Result;
use crate::page::{Html, Page};
use crate::policy::Explanation;
use crate::policy::trial::{Question, Trial};
use crate::policy::workspace::Workspace;

#[derive(Template)]
#[template(path = "policy/try.html")]
pub struct Try {
    page: Page,
    space: Workspace,
    question: Question,
    /// By the policy's name.
    results: Vec<(&'static str, Result<Explanation>)>,
    problem: Option<String>,
}

impl Try {
    fn has_setting(&self) -> bool {
        let Question { member, agent, repository, branch, .. } = &self.question;
        [member, repository, branch].iter().any(|given| !given.is_empty()) || !matches!(agent.as_str(), "" | "codex")
    }
}

pub async fn show(page: Page, space: Workspace, Query(question): Query<Question>) -> Result<Html<Try>> {
    answer(page, space, question).await
}

/// A POST keeps what is typed, which may hold a secret, out of the browser's history. Any member may send it.
pub async fn run(page: Page, actor: Can<can::Read>, Form(question): Form<Question>) -> Result<Html<Try>> {
    answer(page, Workspace::of(Actor::clone(&actor)).await?, question).await
}

async fn answer(page: Page, space: Workspace, mut question: Question) -> Result<Html<Try>> {
    if let Some(seq) = question.event {
        question.command = activity::find(&space.actor, seq).await?.text;
    }
    let (mut results, mut problem) = (Vec::new(), None);
    if question.event.is_some() || !question.command.is_empty() {
        match Trial::new(&space.actor, &question).await {
            Err(error) => problem = Some(error.message.into()),
            Ok(None) => problem = Some(
                "Cannot tell: the log keeps too little of this call, such as a script that it ran, to decide it again."
                    .into(),
            ),
            Ok(Some(trial)) => {
                if let Some(draft) = &space.draft {
                    results.push(("Your draft", trial.under(&draft.text).await));
                }
                results.push(("Live policy", trial.under(&space.live.text).await));
            }
        }
    }
    Ok(Html(Try { page, space, question, results, problem }))
}
