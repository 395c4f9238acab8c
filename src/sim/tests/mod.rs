mod coordinator;
mod sabotage;
mod scenarios;
mod seeds;
