mod coordinator;
mod scenarios;
mod seeds;
