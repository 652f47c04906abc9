//! Who may approve a held call, and who is asked to.

use byleave_engine::policy::{Approver, Terms};

use super::Approval;
use crate::access::{Member, Role};
use crate::clock::now_ms;

pub struct Panel<'a> {
    pub may_approve: Vec<&'a Member>,
    /// Those of them who are told.
    pub asked: Vec<&'a Member>,
}

impl<'a> Panel<'a> {
    pub fn of(approval: &Approval, members: &'a [Member]) -> Panel<'a> {
        let escalated = approval.escalates_at().is_some_and(|at| at <= now_ms());
        Panel::new(&approval.terms, &approval.origin.member, members, escalated)
    }

    fn new(terms: &Terms, developer: &str, members: &'a [Member], escalated: bool) -> Panel<'a> {
        let own: Vec<_> = members.iter().filter(|member| member.id == developer).collect();
        let others = |wanted: &dyn Fn(&Member) -> bool| -> Vec<_> {
            members
                .iter()
                .filter(|member| member.id != developer && member.joined_at.is_some() && wanted(member))
                .collect()
        };
        let named = |approvers: &[Approver]| others(&|member| approvers.iter().any(|approver| names(approver, member)));
        let approvers = others(&|member| member.role == Role::Approver);
        let admins = others(&|member| member.role <= Role::Admin);
        let quorum = terms.quorum.max(1) as usize;

        // Each group in turn is asked while those before it are too few.
        let confirming = if terms.developer_confirms() { own.clone() } else { Vec::new() };
        let mut panel = Panel { may_approve: Vec::new(), asked: Vec::new() };
        for group in [&confirming, &named(&terms.approvers)] {
            panel.add(group, panel.asked.len() < quorum);
        }
        let names_nobody_else = terms.approvers.iter().all(|approver| matches!(approver, Approver::Developer));
        if names_nobody_else || panel.may_approve.len() < quorum {
            for group in [&approvers, &admins] {
                panel.add(group, panel.asked.len() < quorum);
            }
        }
        let escalation = terms.escalation.as_ref().map_or_default(|escalation| named(&escalation.to));
        if escalated {
            panel.add(&escalation, true);
        }
        if panel.may_approve.is_empty() && escalation.is_empty() {
            panel.add(&own, true);
        }
        panel
    }

    fn add(&mut self, group: &[&'a Member], ask: bool) {
        let lists = [Some(&mut self.may_approve), ask.then_some(&mut self.asked)];
        for list in lists.into_iter().flatten() {
            list.extend(group);
            list.sort_by_key(|member| &member.email);
            list.dedup_by_key(|member| &member.email);
        }
    }

    pub fn includes(&self, member: &Member) -> bool {
        self.may_approve.iter().any(|other| other.id == member.id)
    }
}

fn names(approver: &Approver, member: &Member) -> bool {
    match approver {
        Approver::Developer => false,
        Approver::Role(role) => {
            role == member.role.name() || (role == Role::Admin.name() && member.role == Role::Owner)
        }
        Approver::Team(team) => member.teams.contains(&team.to_lowercase()),
        Approver::Member(email) => member.email == *email,
    }
}

#[cfg(test)]
mod tests {
    use byleave_engine::policy::Escalation;

    use super::*;

    /// Each is named for its role, but for `dba`, a developer in the team of that name, and the `invited` approver.
    fn members(names: &str) -> Vec<Member> {
        let member = |name: &str| Member {
            id: name.into(),
            email: name.into(),
            name: String::new(),
            role: Role::try_from(name.replace("invited", "approver")).unwrap_or(Role::Developer),
            teams: vec![name.into()],
            frozen: None,
            joined_at: (name != "invited").then_some(1),
            account: None,
            sso_subject: None,
        };
        names.split(' ').map(member).collect()
    }

    fn terms(approvers: Vec<Approver>, quorum: u32) -> Terms {
        Terms { approvers, quorum, sign_in: false, expiry_ms: 1, escalation: None }
    }

    /// Who is asked, then who may approve.
    fn panel(terms: &Terms, developer: &str, everyone: &str, escalated: bool) -> [String; 2] {
        let members = members(everyone);
        let panel = Panel::new(terms, developer, &members, escalated);
        [panel.asked, panel.may_approve].map(|list| list.iter().map(|m| m.id.as_str()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn the_panel_follows_the_rule_and_falls_back_until_someone_can_answer() {
        let all = "owner admin approver auditor dba dev";
        let dba = || vec![Approver::Team("dba".into())];
        for (terms, developer, everyone, expected) in [
            (terms(vec![], 1), "dev", all, ["approver", "admin approver owner"]),
            (terms(vec![], 1), "approver", all, ["admin owner", "admin owner"]),
            (terms(vec![], 2), "dev", all, ["admin approver owner", "admin approver owner"]),
            (terms(vec![], 1), "owner", "owner dev auditor invited", ["owner", "owner"]),
            (terms(vec![Approver::Developer], 1), "dev", all, ["dev", "admin approver dev owner"]),
            (terms(dba(), 1), "dev", all, ["dba", "dba"]),
            (terms(dba(), 1), "dba", all, ["approver", "admin approver owner"]),
            (terms(vec![Approver::Role("admin".into())], 1), "admin", all, ["owner", "owner"]),
        ] {
            assert_eq!(panel(&terms, developer, everyone, false), expected, "{terms:?} for {developer}");
        }
    }

    #[test]
    fn escalation_adds_people_only_once_it_is_due() {
        let escalation = Some(Escalation { after_ms: 1, to: vec![Approver::Team("dba".into())] });
        let terms = Terms { escalation, ..terms(vec![], 1) };
        assert_eq!(panel(&terms, "dev", "owner dba dev", false), ["owner", "owner"]);
        assert_eq!(panel(&terms, "dev", "owner dba dev", true), ["dba owner", "dba owner"]);
        assert_eq!(panel(&terms, "owner", "owner dba dev", false), ["", ""]);
    }
}
